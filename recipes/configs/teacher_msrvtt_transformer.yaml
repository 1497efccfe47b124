# accelerate launch recipes/train_teacher.py --config recipes/configs/teacher_msrvtt_transformer.yaml
# MSR-VTT, 9k training split. The CLIP4Clip paper reports R@1 44.5 on 1k-A.
# Not run by the project: it needs the videos, CLIP's weights and a GPU.
teacher: openai/clip-vit-base-patch32
videos: [data/msrvtt/videos]
captions: [data/msrvtt/MSRVTT_data.json, data/msrvtt/MSRVTT_train.9k.csv]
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
out: runs/teacher_msrvtt_transformer
