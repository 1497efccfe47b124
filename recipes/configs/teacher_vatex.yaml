# accelerate launch recipes/train_teacher.py --config recipes/configs/teacher_vatex.yaml
# VATEX, English captions of the training split, with the settings for MSR-VTT.
# Not run by the project: it needs the videos, CLIP's weights and a GPU.
teacher: openai/clip-vit-base-patch32
videos: [data/vatex/videos]
captions: [data/vatex/vatex_training_v1.0.json]
head: transformer
num_frames: 12
sampling: per-second
unfreeze: 12
tower_learning_rate: 1e-7
head_learning_rate: 1e-4
batch_size: 128
epochs: 5
validation: 0.02
gradient_checkpointing: true
out: runs/teacher_vatex
