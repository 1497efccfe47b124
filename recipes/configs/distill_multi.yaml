# accelerate launch recipes/distill_multi.py --config recipes/configs/distill_multi.yaml
# Not run by the project: the teacher needs the Hub, and the files are yours.
teacher: Searchium-ai/clip4clip-webvid150k
pairs: [data/pairs.csv]
minutes: 40
out: runs/student-multi
