"""One encoder layer as an ONNX graph. Its weights are inputs, so the graph holds none."""

from pathlib import Path

import onnx

from chargebook.notes.base_model import EPSILON, HEADS, WIDTH

_HEAD = WIDTH // HEADS
_SHAPES = {
    **dict.fromkeys(("query", "key", "value", "merge"), (WIDTH, WIDTH)),
    "widen": (WIDTH, 4 * WIDTH),
    "narrow": (4 * WIDTH, WIDTH),
    **dict.fromkeys(("merge_norm", "narrow_norm"), (WIDTH,)),
}


def _by_head(name: str) -> str:
    return f"""
        {name}0 = MatMul(hidden, "{name}.weight")
        {name}1 = Add({name}0, "{name}.bias")
        {name}2 = Reshape({name}1, heads_apart)
        {name} = Transpose<perm = [2, 0, 1, 3]>({name}2)"""


def _by_distance(content: str, table: str) -> str:
    """`[head, note, i, j]`: token i against the table's entry for the distance to token j."""
    return f"""
        {table}0 = Reshape({content}, notes_together)
        {table}1 = MatMul({table}0, {table})
        {table}2 = Reshape({table}1, notes_apart)
        {table}_scores = GatherElements<axis = 3>({table}2, index)"""


def _add_and_normalise(name: str, update: str, residual: str, output: str) -> str:
    return f"""
        {name}0 = MatMul({update}, "{name}.weight")
        {output} = com.microsoft.SkipLayerNormalization<epsilon = {EPSILON:.9f}>(
            {name}0, {residual}, "{name}_norm.weight", "{name}_norm.bias", "{name}.bias")"""


def write(path: Path) -> None:
    weights = ", ".join(
        f'float{list(shape)} "{name}.weight", float[{shape[-1]}] "{name}.bias"'
        for name, shape in _SHAPES.items()
    )
    text = f"""
    <ir_version: 9, opset_import: ["": 17, "com.microsoft": 1]>
    layer (
        float[notes, length, {WIDTH}] hidden, {weights},
        float[{HEADS}, {_HEAD}, distances] to, float[{HEADS}, {_HEAD}, distances] from
    ) => (float[notes, length, {WIDTH}] output)
    <
        int64[4] heads_apart = {{0, 0, {HEADS}, {_HEAD}}},
        int64[3] heads_together = {{0, 0, {WIDTH}}},
        int64[3] notes_together = {{{HEADS}, -1, {_HEAD}}}, int64[1] rest = {{-1}},
        int64 zero = {{0}}, int64 one = {{1}}, int64 two = {{2}},
        float scale = {{{(3 * _HEAD) ** -0.5}}}
    >
    {{
        {_by_head("query")} {_by_head("key")} {_by_head("value")}
        key_across = Transpose<perm = [0, 1, 3, 2]>(key)
        content_scores = MatMul(query, key_across)
        square = Shape(content_scores)
        rows = Shape<end = 3>(content_scores)
        notes_apart = Concat<axis = 0>(rows, rest)
        tokens = Gather(square, two)
        steps = Range(zero, tokens, one)
        down = Unsqueeze(steps, rest)
        last = Sub(tokens, one)
        across = Add(steps, last)
        offsets = Sub(across, down)
        index = Expand(offsets, square)
        {_by_distance("query", "to")} {_by_distance("key", "from")}
        from_across = Transpose<perm = [0, 1, 3, 2]>(from_scores)
        scores = Sum(content_scores, to_scores, from_across)
        scaled = Mul(scores, scale)
        attention = Softmax(scaled)
        context0 = MatMul(attention, value)
        context1 = Transpose<perm = [1, 2, 0, 3]>(context0)
        context = Reshape(context1, heads_together)
        {_add_and_normalise("merge", "context", "hidden", "attended")}
        widen0 = MatMul(attended, "widen.weight")
        widened = com.microsoft.BiasGelu(widen0, "widen.bias")
        {_add_and_normalise("narrow", "widened", "attended", "output")}
    }}"""
    onnx.save(onnx.parser.parse_model(text), path)
