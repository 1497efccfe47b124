# accelerate launch recipes/distill_zh.py --config recipes/configs/distill_zh.yaml
# Not run by the project: the teacher needs the Hub, and the files are yours.
teacher: Searchium-ai/clip4clip-webvid150k
pairs: [data/pairs.csv]
gallery: data/test-gallery
queries: [data/queries.csv]
minutes: 20
out: runs/student-zh
