# Talus for CPU nodes under Slurm.
# Declare the site's Slurm as an external first, as by: spack external find slurm
spack:
  repos:
    - ../../spack_repo/talus
  specs:
    - talus +openmp ^openblas ^openmpi schedulers=slurm
  concretizer:
    unify: true
  view: true
