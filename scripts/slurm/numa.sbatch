#!/usr/bin/env bash
# Trains with a rank for each NUMA domain, and goes on in a new run if time runs out.
# Usage: sbatch numa.sbatch mf train --train ratings.csv --model model.safetensors
#SBATCH --nodes=2
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=4:00:00
#SBATCH --signal=USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append
set -u

domains=$(srun --nodes=1 --ntasks=1 --cpu-bind=none talus topo --json | grep -Eo '"domains":[0-9]+' | cut -d: -f2)

# Talus divides each node's cores among its ranks. --wait ends the others after one has failed.
srun --ntasks-per-node="${domains:?talus topo failed}" --cpu-bind=none --kill-on-bad-exit=0 --wait=60 \
  talus "${@:1:2}" --checkpoint "talus-$SLURM_JOB_ID.checkpoint" --resume "${@:3}"
status=$?
# One task of a job array has the array's own number, which would requeue them all.
job=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}
if ((status == 75)); then scontrol requeue "$job"; fi
exit "$status"
