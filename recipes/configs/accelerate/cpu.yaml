# accelerate launch --config_file recipes/configs/accelerate/cpu.yaml recipes/distill_zh.py ...
# Two processes on a machine with no GPU. On one that has a GPU, also set ACCELERATE_USE_CPU=true.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU  # with MULTI_CPU, Accelerate starts a single process unless MPI launches it
num_processes: 2
main_process_ip: 127.0.0.1
mixed_precision: "no"  # leaves the choice to --precision
