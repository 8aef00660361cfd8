! Every call of the Fortran module, on tests/data/square.onnx: y = [x1 + 2 x2, 3 x1 + 4 x2] + [5, 6].
program module_test
  use, intrinsic :: iso_fortran_env, only: real32, real64
  use talus_network
  implicit none
  type(network_type) :: network
  real(real64), parameter :: matrix(2, 2) = reshape([1, 3, 2, 4], [2, 2])
  real(real64) :: x(2, 3), y(2, 3), expected(2, 3), product(2, 3), jacobian(2, 2, 3)
  real(real32) :: cells(3, 2), results(3, 2), products(3, 2), jacobians(3, 2, 2)
  logical :: inside(3)
  character(1000) :: path
  integer :: status

  x = reshape([1, 2, -3, 4, 5, 60], [2, 3])
  expected = matmul(matrix, x) + spread([5, 6], 2, 3)
  call network%predict(x, y, status)
  call expect(status == talus_bad_argument, "a call before loading")
  call network%load("no such file", status)
  call expect(index(talus_error_message(), "no such file: cannot read") == 1, "the message")
  call expect(status == talus_bad_file, "a missing file")
  call get_command_argument(1, path)
  call network%load(path, status)
  call expect(network%inputs() + network%outputs() == 4, "loading")

  call network%predict(x, y, status)
  call expect(status == 0 .and. all(abs(y - expected) < 1e-4), "predict")
  y = 0
  call network%predict(x(:, 1:3:2), y(:, 1:3:2), status)
  call expect(all(abs(y(:, 3) - expected(:, 3)) < 1e-4) .and. all(abs(y(:, 2)) < 1e-9), "sections")
  call network%jacobian(x, y, jacobian, status)
  call expect(all(abs(jacobian - spread(matrix, 3, 3)) < 1e-4), "jacobian")
  call network%jacobian_vector(x, x, y, product, status)
  call expect(all(abs(product - matmul(matrix, x)) < 1e-3), "jacobian_vector")
  call network%in_range(x, inside, status)
  call expect(all(inside .eqv. [.true., .true., .false.]), "in_range")

  cells = real(transpose(x), real32)
  call network%predict(cells, results, status)
  call expect(status == talus_bad_argument, "the wrong order")
  call network%predict(cells, results, status, cells_first=.true.)
  call expect(all(abs(results - transpose(expected)) < 1e-4), "predict with the cells first")
  call network%jacobian(cells, results, jacobians, status, cells_first=.true.)
  call expect(all(abs(jacobians - spread(matrix, 1, 3)) < 1e-4), "jacobian with the cells first")
  call network%jacobian_vector(cells, cells, results, products, status, cells_first=.true.)
  call expect(all(abs(products - transpose(product)) < 1e-3), "jacobian_vector with the cells first")
  call network%in_range(cells, inside, status, cells_first=.true.)
  call expect(all(inside .eqv. [.true., .true., .false.]), "in_range with the cells first")
  call network%free()

contains

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop what
  end subroutine

end program
