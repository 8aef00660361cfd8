# Talus for nodes with NVIDIA H100s under Slurm. Change cuda_arch for other GPUs.
# Declare the site's Slurm as an external first, as by: spack external find slurm
spack:
  repos:
    - ../../spack_repo/talus
  specs:
    - talus +openmp +cuda cuda_arch=90 ^openmpi +cuda cuda_arch=90 schedulers=slurm
  concretizer:
    unify: true
  view: true
