#!/usr/bin/env bash
# Trains with a rank for each GPU, and goes on in a new run if time runs out.
# Usage: sbatch gpu.sbatch mlp train --train samples.csv --model model.safetensors
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --mem=0
#SBATCH --time=4:00:00
#SBATCH --signal=USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append
set -u

# srun does not inherit --cpus-per-task. --wait ends the other ranks after one has failed.
# Each rank must see all GPUs of its node, or MPI cannot copy directly between them.
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --gpu-bind=none --kill-on-bad-exit=0 --wait=60 \
  talus "${@:1:2}" --checkpoint "talus-$SLURM_JOB_ID.checkpoint" --resume "${@:3}"
status=$?
# One task of a job array has the array's own number, which would requeue them all.
job=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}
if ((status == 75)); then scontrol requeue "$job"; fi
exit "$status"
