# On each machine, with its own rank:
# accelerate launch --config_file recipes/configs/accelerate/multi_node.yaml --machine_rank 0 \
#     --main_process_ip FIRST_MACHINE recipes/distill_zh.py ...
# All must see the same inputs and --out. The project has run it only as two launchers on one CPU machine.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
gpu_ids: all
num_machines: 2
num_processes: 2  # over all machines
main_process_port: 29500
rdzv_backend: static
same_network: true
mixed_precision: "no"  # leaves the choice to --precision
