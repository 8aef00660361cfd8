! Calls a network that PyTorch has exported, from OpenMP threads, for each column of a grid.
program viscosity
  use, intrinsic :: iso_fortran_env, only: error_unit, real64
  use talus_network
  implicit none
  integer, parameter :: levels = 50, columns = 40
  type(network_type) :: network
  real(real64) :: states(2, levels, columns) ! the temperature and the density of each cell
  real(real64) :: mu(1, levels, columns), slopes(1, 2, levels, columns)
  character(1000) :: path
  integer :: level, column, status

  call get_command_argument(1, path)
  call network%load(path, status)
  call check(status)

  do concurrent(level=1:levels, column=1:columns)
    states(:, level, column) = [330 + 13.0_real64*level, 0.55_real64 + 0.02_real64*column]
  end do

  !$omp parallel do private(status)
  do column = 1, columns
    call network%jacobian(states(:, :, column), mu(:, :, column), slopes(:, :, :, column), status)
    call check(status)
  end do
  call network%free()

  associate (t => states(1, :, :), density => states(2, :, :))
    associate (exact => 0.1458_real64*t**1.5_real64/(t + 110.4_real64)*(1 + density/10))
      print '(a, f4.2, a, f4.2, a)', "the viscosity is off by at most ", &
        100*maxval(abs(mu(1, :, :)/exact - 1)), "%, and its slope on average by ", &
        100*sum(abs(slopes(1, 1, :, :)/(exact*(1.5_real64/t - 1/(t + 110.4_real64))) - 1))/size(t), "%"
    end associate
  end associate

contains

  subroutine check(status)
    integer, intent(in) :: status
    if (status == talus_success) return
    write (error_unit, '(a)') talus_error_message()
    error stop 1
  end subroutine

end program
