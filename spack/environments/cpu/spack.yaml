# Talus for CPU nodes under Slurm.
# UCX drives InfiniBand and RoCE. For Omni-Path, Slingshot or EFA, use fabrics=ofi and ^libfabric.
# Declare the site's Slurm as an external first, as by: spack external find slurm
spack:
  repos:
    - ../../spack_repo/talus
  specs:
    - talus +openmp ^openblas ^openmpi fabrics=ucx,cma schedulers=slurm
      ^ucx +verbs +rdmacm +rc +ud +dc +mlx5_dv +cma
  concretizer:
    unify: true
  view: true
