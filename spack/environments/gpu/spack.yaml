# Talus for nodes with NVIDIA H100s under Slurm. Change cuda_arch for other GPUs.
# UCX drives InfiniBand and RoCE. For Omni-Path, Slingshot or EFA, use fabrics=ofi and ^libfabric.
# Declare the site's Slurm as an external first, as by: spack external find slurm
spack:
  repos:
    - ../../spack_repo/talus
  specs:
    - talus +openmp +cuda cuda_arch=90 ^openmpi +cuda cuda_arch=90 fabrics=ucx,cma schedulers=slurm
      ^ucx +cuda cuda_arch=90 +gdrcopy +verbs +rdmacm +rc +ud +dc +mlx5_dv +cma
  concretizer:
    unify: true
  view: true
