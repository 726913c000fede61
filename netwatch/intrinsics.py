"""Single machine operations that Numba has no spelling for. They can be called from compiled code only."""

import sys
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from netwatch.compiling import Array

_INT64 = ir.IntType(64)
_CACHE_LINE = 64


def _reader(size: int, byte_order: str) -> Callable[[Array, int], int]:
    """A function `(data, at)` that reads an integer of `size` bytes, or gives 0 if any of them is outside `data`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data, at = context.make_array(signature.args[0])(context, builder, args[0]), args[1]
        last_start = builder.sub(data.nitems, _INT64(size))
        inside = builder.and_(builder.icmp_signed(">=", at, _INT64(0)), builder.icmp_signed("<=", at, last_start))
        result = cgutils.alloca_once_value(builder, _INT64(0))
        with builder.if_then(inside, likely=True):
            pointer = builder.bitcast(builder.gep(data.data, [at]), ir.IntType(8 * size).as_pointer())
            value = builder.load(pointer, align=1)
            if size > 1 and byte_order != sys.byteorder:
                value = builder.bswap(value)
            builder.store(builder.zext(value, _INT64), result)
        return builder.load(result)

    def read(_context: Any, data: Any, at: Any) -> Any:
        if data.dtype == types.uint8 and data.ndim == 1 and data.layout == "C":
            return types.int64(data, types.int64), generate
        return None

    return intrinsic(read)


u8 = _reader(1, "big")
be16, be32, be64 = (_reader(size, "big") for size in (2, 4, 8))
le16, le32 = (_reader(size, "little") for size in (2, 4))


def _folded_product(_context: Any, a: Any, b: Any) -> Any:
    """The two halves of the 128-bit product, combined by exclusive or."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(builder.zext(args[0], wide), builder.zext(args[1], wide))
        return builder.xor(builder.trunc(product, _INT64), builder.trunc(builder.lshr(product, wide(64)), _INT64))

    return types.int64(types.int64, types.int64), generate


def _prefetch(_context: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]` into the processor's cache. Any index is harmless."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        int32 = ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        start = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        size = context.get_abi_sizeof(data.type.pointee)
        for_reading, keep_in_all_levels, data_cache = int32(0), int32(3), int32(1)
        for offset in [0] if _CACHE_LINE % size == 0 else [*range(0, size - 1, _CACHE_LINE), size - 1]:
            builder.call(function, [builder.gep(start, [int32(offset)]), for_reading, keep_in_all_levels, data_cache])

    return types.void(array, types.int64), generate


def stack_integers(count: int) -> Callable[[], Any]:
    """A function that gives a pointer to `count` integers in its caller's frame, where they can become registers."""

    def generate(_context: Any, builder: Any, _signature: Any, _args: Any) -> Any:
        return cgutils.alloca_once(builder, _INT64, count)

    return intrinsic(lambda _context: (types.CPointer(types.int64)(), generate))


folded_product: Callable[[int, int], int] = intrinsic(_folded_product)
prefetch: Callable[[Array, int], None] = intrinsic(_prefetch)
