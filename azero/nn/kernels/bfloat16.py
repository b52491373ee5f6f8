"""3x3 convolution in bfloat16, as a direct sum: Winograd's transforms would magnify the rounding.

A rounded board has a cell of zeros after each row, and a halo of them at either end. Each tap then
reads the same matrix [position, channel] from another start. Sums are in float32.
"""

from typing import Any, NamedTuple

from llvmlite import ir
from numba import types

from azero.core.jit import LANES, inlined, intrinsic, kernel
from azero.nn.kernels import amx, memory, simd
from azero.nn.kernels.channelwise import Epilogue, clear, floor_for, next_channels
from azero.nn.kernels.convolution import Source, read_board
from azero.nn.kernels.matmul import matrix
from azero.nn.kernels.simd import REGISTER, Pointer, load, maximum, pointer, splat, store, vector
from azero.nn.kernels.tape import run_hook

PAIRS = 2  # of boards, whose products go into the kernel's gradient at once

_BITS = ir.VectorType(ir.IntType(32), LANES)
_multiply = amx.MULTIPLY.call


class Geometry(NamedTuple):
    """The sizes of one convolution. Its channels and filters fill whole vectors."""

    multiply: int  # the address of `amx.multiply`
    height: int
    width: int
    channels: int
    filters: int
    positions: int  # from the first cell to the last, in whole tiles
    with_halos: int
    depth: int  # words in a row of three taps, in whole tiles


def geometry(height: int, width: int, channels: int, filters: int) -> Geometry:
    positions = memory.round_up(height * (width + 1) - 1)
    return Geometry(
        multiply=amx.MULTIPLY.address_of(amx.multiply),
        height=height,
        width=width,
        channels=channels,
        filters=filters,
        positions=positions,
        with_halos=positions + 2 * (width + 2) + 1,  # the last tile of a row may read one too many
        depth=memory.round_up(3 * channels // 2),
    )


@kernel
def turn_filters(sizes: Geometry, taps: Pointer, out: Pointer) -> None:
    """Write the kernel whose convolution gives the gradient of the input."""
    size = sizes.channels * sizes.filters
    for tap in range(9):
        _transpose(taps + tap * size, sizes.channels, sizes.filters, out + (8 - tap) * size)


@kernel
def pack_filters(sizes: Geometry, taps: Pointer, out: Pointer) -> None:
    """Write the kernel as [row of taps, depth, filter]."""
    filters = sizes.filters
    words = 3 * sizes.channels // 2
    for row in range(3):
        for word in range(sizes.depth):
            source = taps + (row * words + word) * 2 * filters
            target = out + (row * sizes.depth + word) * filters
            for c in range(0, filters, LANES):
                pair = splat(0.0)
                if word < words:
                    pair = _pushed(_pushed(pair, load(source + c)), load(source + filters + c))
                store(target + c, pair)


@kernel
def convolve(
    batch: int,
    sizes: Geometry,
    x: Source,
    filters: Pointer,
    finish: Epilogue,
    room: tuple[Pointer, Pointer],  # for a rounded board, and for its sums
    out: Pointer,
    after: Pointer,  # a hook
) -> None:
    clear(sizes.with_halos * sizes.channels // 2, room[0])
    for board in range(batch):
        _convolve_board(sizes, read_board(x, board), filters, finish, room, out, board)
        run_hook(after, board)


@kernel
def convolve_backward(
    batch: int,
    sizes: Geometry,  # of the convolution from `dy` to `dx`
    x: Source,
    dy: Source,
    turned_filters: Pointer,
    finish: Epilogue,
    room: tuple[Pointer, Pointer],
    pairs: tuple[Pointer, Pointer, Pointer],  # room for one of `x`, all transposed, and all of `dy`
    dkernel: Pointer,
    dx: Pointer,
    after: Pointer,  # a hook
) -> None:
    """For the kernel's gradient, the two halves of a word are the same cell of two boards."""
    x_pair, x_transposed, dy_pairs = pairs
    channels = sizes.filters
    filters = sizes.channels
    x_step = sizes.positions * channels
    dy_step = sizes.with_halos * filters
    clear(sizes.with_halos * filters // 2, room[0])
    clear(x_step, x_pair)
    clear(PAIRS * dy_step, dy_pairs)
    for board in range(batch):
        pair = board // 2 % PAIRS
        is_second = board % 2 == 1
        is_last = board == batch - 1
        _push_board(sizes, read_board(x, board), channels, is_second, x_pair)
        gradient = read_board(dy, board)
        after_halo = dy_pairs + pair * dy_step + (sizes.width + 2) * filters
        _push_board(sizes, gradient, filters, is_second, after_halo)
        _convolve_board(sizes, gradient, turned_filters, finish, room, dx, board)
        run_hook(after, board)
        if is_second or is_last:
            _transpose(x_pair, sizes.positions, channels, x_transposed + pair * x_step)
        if not (is_last or (is_second and pair == PAIRS - 1)):
            continue
        for tap in range(9):
            shift = (2 - tap // 3) * (sizes.width + 1) + 2 - tap % 3
            left = matrix(x_transposed, sizes.positions, x_step)
            right = matrix(dy_pairs + shift * filters, filters, dy_step)
            target = matrix(dkernel + tap * channels * filters, filters, 0)
            shape = channels, sizes.positions, filters
            _multiply(sizes.multiply, (left, right, target, shape, pair + 1, board >= 2 * PAIRS))


@kernel
def _convolve_board(
    sizes: Geometry,
    x: Pointer,
    filters: Pointer,
    finish: Epilogue,
    room: tuple[Pointer, Pointer],
    out: Pointer,
    board: int,
) -> None:
    rounded, sums = room
    width = sizes.width
    words = sizes.channels // 2  # of a cell
    for row in range(sizes.height):
        source = x + row * width * sizes.channels
        target = rounded + ((row + 1) * (width + 1) + 1) * words
        for at in range(0, width * words, LANES // 2):
            _store_rounded(target + at, load(source + 2 * at))

    left = matrix(rounded, words, (width + 1) * words)
    right = matrix(filters, sizes.filters, sizes.depth * sizes.filters)
    shape = sizes.positions, sizes.depth, sizes.filters
    _multiply(sizes.multiply, (left, right, matrix(sums, sizes.filters, 0), shape, 3, board < 0))

    bias, skip, has_skip, relu = finish
    floor = floor_for(relu)
    c = 0
    for row in range(sizes.height):
        source = sums + row * (width + 1) * sizes.filters
        first = (board * sizes.height + row) * width * sizes.filters
        for at in range(0, width * sizes.filters, LANES):
            value = load(source + at) + load(bias + c)
            if has_skip:
                value = value + load(skip + first + at)
            store(out + first + at, maximum(value, floor))
            c = next_channels(c, sizes.filters)


@inlined
def _push_board(sizes: Geometry, x: Pointer, channels: int, is_second: bool, pair: Pointer) -> None:
    for row in range(sizes.height):
        source = x + row * sizes.width * channels
        target = pair + row * (sizes.width + 1) * channels
        for at in range(0, sizes.width * channels, LANES):
            earlier = load(target + at) if is_second else splat(0.0)
            store(target + at, _pushed(earlier, load(source + at)))


@inlined
def _transpose(x: Pointer, rows: int, columns: int, out: Pointer) -> None:
    for row in range(0, rows, LANES):
        for column in range(0, columns, LANES):
            _transpose_square(x + row * columns + column, columns, out + column * rows + row, rows)


def _each(number: int) -> Any:
    return _BITS([number] * LANES)


def _emit_rounding(builder: Any, value: Any) -> Any:
    """The upper half of the result is the nearest bfloat16."""
    return builder.add(builder.bitcast(value, _BITS), _each(1 << 15))


@intrinsic
def _store_rounded(_: Any, target: Any, value: Any) -> Any:
    def emit(builder: Any, address: Any, value: Any) -> None:
        upper = builder.lshr(_emit_rounding(builder, value), _each(16))
        halves = builder.trunc(upper, ir.VectorType(ir.IntType(16), LANES))
        builder.store(halves, builder.bitcast(address, halves.type.as_pointer()), align=2)

    return simd.operation(types.none(pointer, vector), emit)


@intrinsic
def _pushed(_: Any, words: Any, value: Any) -> Any:
    """The upper half of each word moves down, and the rounded value takes its place."""

    def emit(builder: Any, words: Any, value: Any) -> Any:
        lower = builder.lshr(builder.bitcast(words, _BITS), _each(16))
        upper = builder.and_(_emit_rounding(builder, value), _each(-1 << 16))
        return builder.bitcast(builder.or_(lower, upper), REGISTER)

    return simd.operation(vector(vector, vector), emit)


@intrinsic
def _transpose_square(_: Any, x: Any, x_step: Any, out: Any, out_step: Any) -> Any:
    """Interleaving the upper rows with the lower ones log2(LANES) times transposes them."""
    half = LANES // 2
    interleaved = [lane // 2 + lane % 2 * LANES for lane in range(2 * LANES)]
    orders = _BITS(interleaved[:LANES]), _BITS(interleaved[LANES:])

    def emit(builder: Any, x: Any, x_step: Any, out: Any, out_step: Any) -> None:
        def row_of(start: Any, step: Any, number: int) -> Any:
            return builder.gep(start, [builder.mul(step, step.type(number))])

        rows = [simd.emit_load(builder, row_of(x, x_step, number)) for number in range(LANES)]
        for _ in range(half.bit_length()):
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [builder.shuffle_vector(*pair, order) for pair in pairs for order in orders]
        for number, row in enumerate(rows):
            simd.emit_store(builder, row_of(out, out_step, number), row)

    return simd.operation(types.none(pointer, types.intp, pointer, types.intp), emit)
