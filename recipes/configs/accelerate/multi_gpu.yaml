# accelerate launch --config_file recipes/configs/accelerate/multi_gpu.yaml --num_processes 8 recipes/distill_zh.py ...
# One process for each GPU. The project has run it only on CPUs.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
gpu_ids: all
num_processes: 2
main_process_ip: 127.0.0.1
mixed_precision: "no"  # leaves the choice to --precision
