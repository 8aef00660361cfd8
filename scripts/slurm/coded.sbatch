#!/usr/bin/env bash
# Trains logistic regression on a coordinator and eight workers, a node each, and goes on in a new
# run if time runs out.
# Usage: sbatch coded.sbatch --train samples.svm --stragglers 1 --model model.safetensors
#SBATCH --nodes=9
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=4:00:00
#SBATCH --signal=USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append
set -u

# --wait ends the other ranks after one has failed.
srun --cpu-bind=none --kill-on-bad-exit=0 --wait=60 \
  talus logreg train --checkpoint "talus-$SLURM_JOB_ID.checkpoint" --resume "$@"
status=$?
# One task of a job array has the array's own number, which would requeue them all.
job=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}
if ((status == 75)); then scontrol requeue "$job"; fi
exit "$status"
