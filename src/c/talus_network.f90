! Calls a trained network from Fortran. Any number of threads may call it at once.
!
! Arrays are x(inputs, cells), y(outputs, cells) and jacobian(outputs, inputs, cells). With
! cells_first=.true. they are x(cells, inputs), y(cells, outputs) and jacobian(cells, outputs, inputs).
! Each subroutine sets its status to 0, or else talus_error_message() gives the cause.
module talus_network
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: network_type, talus_error_message

  integer, parameter, public :: talus_success = 0, talus_bad_argument = 1, talus_bad_file = 2, &
    talus_out_of_memory = 3

  ! Copies share the network, so free only one of them.
  type :: network_type
    type(c_ptr), private :: handle = c_null_ptr
  contains
    procedure :: load, free, inputs, outputs
    procedure, private :: predict_double, predict_float, jacobian_double, jacobian_float
    procedure, private :: jacobian_vector_double, jacobian_vector_float, in_range_double, in_range_float
    generic :: predict => predict_double, predict_float
    generic :: jacobian => jacobian_double, jacobian_float
    generic :: jacobian_vector => jacobian_vector_double, jacobian_vector_float
    generic :: in_range => in_range_double, in_range_float
  end type

  interface
    type(c_ptr) function c_error_message() bind(c, name="talus_error_message")
      import
    end function
    integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function
    integer(c_int) function c_refuse_shapes(network) bind(c, name="talus_network_refuse_shapes")
      import
      type(c_ptr), value :: network
    end function
    integer(c_int) function c_load(path, network) bind(c, name="talus_network_load")
      import
      character(kind=c_char), intent(in) :: path(*)
      type(c_ptr), intent(out) :: network
    end function
    subroutine c_free(network) bind(c, name="talus_network_free")
      import
      type(c_ptr), value :: network
    end subroutine
    integer(c_int) function c_inputs(network) bind(c, name="talus_network_inputs")
      import
      type(c_ptr), value :: network
    end function
    integer(c_int) function c_outputs(network) bind(c, name="talus_network_outputs")
      import
      type(c_ptr), value :: network
    end function
    integer(c_int) function c_predict(network, cells, order, x, y) &
        bind(c, name="talus_network_predict")
      import
      type(c_ptr), value :: network
      integer(c_int64_t), value :: cells
      integer(c_int), value :: order
      real(c_double), intent(in) :: x(*)
      real(c_double), intent(out) :: y(*)
    end function
    integer(c_int) function c_predictf(network, cells, order, x, y) &
        bind(c, name="talus_network_predictf")
      import
      type(c_ptr), value :: network
      integer(c_int64_t), value :: cells
      integer(c_int), value :: order
      real(c_float), intent(in) :: x(*)
      real(c_float), intent(out) :: y(*)
    end function
    integer(c_int) function c_jacobian(network, cells, order, x, y, matrix) &
        bind(c, name="talus_network_jacobian")
      import
      type(c_ptr), value :: network
      integer(c_int64_t), value :: cells
      integer(c_int), value :: order
      real(c_double), intent(in) :: x(*)
      real(c_double), intent(out) :: y(*), matrix(*)
    end function
    integer(c_int) function c_jacobianf(network, cells, order, x, y, matrix) &
        bind(c, name="talus_network_jacobianf")
      import
      type(c_ptr), value :: network
      integer(c_int64_t), value :: cells
      integer(c_int), value :: order
      real(c_float), intent(in) :: x(*)
      real(c_float), intent(out) :: y(*), matrix(*)
    end function
    integer(c_int) function c_jacobian_vector(network, cells, order, x, v, y, times_v) &
        bind(c, name="talus_network_jacobian_vector")
      import
      type(c_ptr), value :: network
      integer(c_int64_t), value :: cells
      integer(c_int), value :: order
      real(c_double), intent(in) :: x(*), v(*)
      real(c_double), intent(out) :: y(*), times_v(*)
    end function
    integer(c_int) function c_jacobian_vectorf(network, cells, order, x, v, y, times_v) &
        bind(c, name="talus_network_jacobian_vectorf")
      import
      type(c_ptr), value :: network
      integer(c_int64_t), value :: cells
      integer(c_int), value :: order
      real(c_float), intent(in) :: x(*), v(*)
      real(c_float), intent(out) :: y(*), times_v(*)
    end function
    integer(c_int) function c_in_range(network, cells, order, x, inside) &
        bind(c, name="talus_network_in_range")
      import
      type(c_ptr), value :: network
      integer(c_int64_t), value :: cells
      integer(c_int), value :: order
      real(c_double), intent(in) :: x(*)
      integer(c_int), intent(out) :: inside(*)
    end function
    integer(c_int) function c_in_rangef(network, cells, order, x, inside) &
        bind(c, name="talus_network_in_rangef")
      import
      type(c_ptr), value :: network
      integer(c_int64_t), value :: cells
      integer(c_int), value :: order
      real(c_float), intent(in) :: x(*)
      integer(c_int), intent(out) :: inside(*)
    end function
  end interface

  ! How the arrays of one call are stored.
  type :: layout_type
    integer(c_int64_t) :: cells
    integer(c_int) :: order
    integer :: x(2), y(2), matrix(3) ! the shapes that they must have
  end type

contains

  function talus_error_message() result(message)
    character(:), allocatable :: message
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(c_error_message(), letters, [c_strlen(c_error_message())])
    allocate (character(size(letters)) :: message)
    message = transfer(letters, message)
  end function

  ! Reads a model of Talus, or an ONNX file, in the place of any earlier one.
  subroutine load(self, path, status)
    class(network_type), intent(inout) :: self
    character(*), intent(in) :: path
    integer, intent(out) :: status
    call self%free()
    status = c_load(trim(path)//c_null_char, self%handle)
  end subroutine

  subroutine free(self)
    class(network_type), intent(inout) :: self
    call c_free(self%handle)
    self%handle = c_null_ptr
  end subroutine

  integer function inputs(self)
    class(network_type), intent(in) :: self
    inputs = c_inputs(self%handle)
  end function

  integer function outputs(self)
    class(network_type), intent(in) :: self
    outputs = c_outputs(self%handle)
  end function

  ! Fortran's first index is C's last, so both orders include TALUS_BY_COLUMNS.
  type(layout_type) function layout_of(self, x, cells_first) result(layout)
    class(network_type), intent(in) :: self
    integer, intent(in) :: x(2)
    logical, intent(in), optional :: cells_first
    integer :: n, m
    n = self%inputs()
    m = self%outputs()
    layout = layout_type(x(2), 2, [n, x(2)], [m, x(2)], [m, n, x(2)])
    if (.not. present(cells_first)) return
    if (cells_first) layout = layout_type(x(1), 3, [x(1), n], [x(1), m], [x(1), m, n])
  end function

  integer function status_of(self, given, needed)
    class(network_type), intent(in) :: self
    integer, intent(in) :: given(:), needed(:)
    status_of = talus_success
    if (any(given /= needed)) status_of = c_refuse_shapes(self%handle)
  end function

  subroutine predict_double(self, x, y, status, cells_first)
    class(network_type), intent(in) :: self
    real(c_double), intent(in) :: x(:, :)
    real(c_double), intent(out) :: y(:, :)
    integer, intent(out) :: status
    logical, intent(in), optional :: cells_first
    type(layout_type) :: l
    l = layout_of(self, shape(x), cells_first)
    status = status_of(self, [shape(x), shape(y)], [l%x, l%y])
    if (status == talus_success) status = c_predict(self%handle, l%cells, l%order, x, y)
  end subroutine

  subroutine predict_float(self, x, y, status, cells_first)
    class(network_type), intent(in) :: self
    real(c_float), intent(in) :: x(:, :)
    real(c_float), intent(out) :: y(:, :)
    integer, intent(out) :: status
    logical, intent(in), optional :: cells_first
    type(layout_type) :: l
    l = layout_of(self, shape(x), cells_first)
    status = status_of(self, [shape(x), shape(y)], [l%x, l%y])
    if (status == talus_success) status = c_predictf(self%handle, l%cells, l%order, x, y)
  end subroutine

  subroutine jacobian_double(self, x, y, matrix, status, cells_first)
    class(network_type), intent(in) :: self
    real(c_double), intent(in) :: x(:, :)
    real(c_double), intent(out) :: y(:, :), matrix(:, :, :)
    integer, intent(out) :: status
    logical, intent(in), optional :: cells_first
    type(layout_type) :: l
    l = layout_of(self, shape(x), cells_first)
    status = status_of(self, [shape(x), shape(y), shape(matrix)], [l%x, l%y, l%matrix])
    if (status == talus_success) status = c_jacobian(self%handle, l%cells, l%order, x, y, matrix)
  end subroutine

  subroutine jacobian_float(self, x, y, matrix, status, cells_first)
    class(network_type), intent(in) :: self
    real(c_float), intent(in) :: x(:, :)
    real(c_float), intent(out) :: y(:, :), matrix(:, :, :)
    integer, intent(out) :: status
    logical, intent(in), optional :: cells_first
    type(layout_type) :: l
    l = layout_of(self, shape(x), cells_first)
    status = status_of(self, [shape(x), shape(y), shape(matrix)], [l%x, l%y, l%matrix])
    if (status == talus_success) status = c_jacobianf(self%handle, l%cells, l%order, x, y, matrix)
  end subroutine

  subroutine jacobian_vector_double(self, x, v, y, times_v, status, cells_first)
    class(network_type), intent(in) :: self
    real(c_double), intent(in) :: x(:, :), v(:, :)
    real(c_double), intent(out) :: y(:, :), times_v(:, :)
    integer, intent(out) :: status
    logical, intent(in), optional :: cells_first
    type(layout_type) :: l
    l = layout_of(self, shape(x), cells_first)
    status = status_of(self, [shape(x), shape(v), shape(y), shape(times_v)], [l%x, l%x, l%y, l%y])
    if (status == talus_success) status = c_jacobian_vector(self%handle, l%cells, l%order, x, v, y, times_v)
  end subroutine

  subroutine jacobian_vector_float(self, x, v, y, times_v, status, cells_first)
    class(network_type), intent(in) :: self
    real(c_float), intent(in) :: x(:, :), v(:, :)
    real(c_float), intent(out) :: y(:, :), times_v(:, :)
    integer, intent(out) :: status
    logical, intent(in), optional :: cells_first
    type(layout_type) :: l
    l = layout_of(self, shape(x), cells_first)
    status = status_of(self, [shape(x), shape(v), shape(y), shape(times_v)], [l%x, l%x, l%y, l%y])
    if (status == talus_success) status = c_jacobian_vectorf(self%handle, l%cells, l%order, x, v, y, times_v)
  end subroutine

  subroutine in_range_double(self, x, inside, status, cells_first)
    class(network_type), intent(in) :: self
    real(c_double), intent(in) :: x(:, :)
    logical, intent(out) :: inside(:)
    integer, intent(out) :: status
    logical, intent(in), optional :: cells_first
    type(layout_type) :: l
    integer(c_int), allocatable :: found(:)
    allocate (found(size(inside)), source=0)
    l = layout_of(self, shape(x), cells_first)
    status = status_of(self, [shape(x), size(inside)], [l%x, int(l%cells)])
    if (status == talus_success) status = c_in_range(self%handle, l%cells, l%order, x, found)
    inside = found /= 0
  end subroutine

  subroutine in_range_float(self, x, inside, status, cells_first)
    class(network_type), intent(in) :: self
    real(c_float), intent(in) :: x(:, :)
    logical, intent(out) :: inside(:)
    integer, intent(out) :: status
    logical, intent(in), optional :: cells_first
    type(layout_type) :: l
    integer(c_int), allocatable :: found(:)
    allocate (found(size(inside)), source=0)
    l = layout_of(self, shape(x), cells_first)
    status = status_of(self, [shape(x), size(inside)], [l%x, int(l%cells)])
    if (status == talus_success) status = c_in_rangef(self%handle, l%cells, l%order, x, found)
    inside = found /= 0
  end subroutine

end module
