# accelerate launch recipes/lora_update.py --config recipes/configs/lora_update.yaml
# The files are yours.
model: runs/student-zh
lexicon: data/slang.csv
pairs: [data/pairs.csv]
out: runs/slang
