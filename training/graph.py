"""One encoder layer, and one exit's heads, as ONNX graphs.

They name their weights and hold none: `chargebook.notes.sessions` completes them as it loads them.
"""

from pathlib import Path

import onnx

from chargebook.book.claims import Effect
from chargebook.notes.base_model import EPSILON, HEADS, WIDTH
from chargebook.notes.sessions import HEADS_GRAPH

_HEAD = WIDTH // HEADS
_VERSIONS = '<ir_version: 9, opset_import: ["": 17, "com.microsoft": 1]>'


def write(path: Path) -> None:
    """The layer at `path`, and the heads beside it."""
    onnx.save(onnx.parser.parse_model(_layer()), path)
    onnx.save(onnx.parser.parse_model(_heads()), path.with_name(HEADS_GRAPH))


def _linear(name: str, vectors: str) -> str:
    return f"""
        {name}0 = MatMul({vectors}, "{name}.weight")
        {name}1 = Add({name}0, "{name}.bias")"""


def _by_head(name: str) -> str:
    return f"""
        {_linear(name, "hidden")}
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
        {_linear(name, update)}
        {name}2 = Add({name}1, {residual})
        {output} = LayerNormalization<epsilon = {EPSILON:.9f}>(
            {name}2, "{name}_norm.weight", "{name}_norm.bias")"""


def _layer() -> str:
    return f"""
    {_VERSIONS}
    layer (
        float[notes, length, {WIDTH}] hidden,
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
        content_scores = com.microsoft.FusedMatMul<transB = 1>(query, key)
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


def _heads() -> str:
    """Every product has two rows or more, since a single row is summed in another order."""
    effects = len(Effect)
    return f"""
    {_VERSIONS}
    heads (
        float[notes, length, {WIDTH}] hidden, float[notes, length, {WIDTH}] words,
        int64[notes, subjects] kinds, float[notes, subjects, length] outside,
        float[notes, subjects, length, features] nearness
    ) => (
        float[notes, subjects, {effects}] effect1, float[notes, subjects, {effects}, length] days,
        float[notes, subjects, choices, length] telling
    )
    <
        int64[4] by_effect = {{0, 0, {effects}, -1}},
        int64[1] first = {{0}}, int64[1] second = {{1}}, int64[1] third = {{2}}
    >
    {{
        pools = Gather(pool, kinds)
        pool_scores = com.microsoft.FusedMatMul<transB = 1>(pools, hidden)
        inside = Add(pool_scores, outside)
        attention = Softmax(inside)
        pooled = MatMul(attention, hidden)
        start = Gather<axis = 1>(hidden, first)
        pooled_shape = Shape(pooled)
        starts = Expand(start, pooled_shape)
        both = Concat<axis = -1>(pooled, starts)
        {_linear("mix", "both")}
        own = Gather(kind, kinds)
        mixed = Add(mix1, own)
        subject = Relu(mixed)
        {_linear("effect", "subject")}

        {_linear("ask", "subject")} {_linear("date", "hidden")} {_linear("nearness", "subject")}
        questions = Reshape(ask1, by_effect)
        dates = Unsqueeze(date1, second)
        matches = com.microsoft.FusedMatMul<transB = 1>(questions, dates)
        pointer_width = Shape<start = -1>(dates)
        width = Cast<to = 1>(pointer_width)
        root = Sqrt(width)
        pointed = Div(matches, root)
        habits = Reshape(nearness1, by_effect)
        near = com.microsoft.FusedMatMul<transB = 1>(habits, nearness)
        days = Add(pointed, near)

        in_context = Concat<axis = -1>(hidden, words)
        {_linear("describe", "in_context")}
        by_choice = Transpose<perm = [0, 2, 1]>(describe1)
        for_any_subject = Unsqueeze(by_choice, second)
        attends = Gather(attend, kinds)
        attended = com.microsoft.FusedMatMul<transB = 1>(attends, hidden)
        for_any_choice = Unsqueeze(attended, third)
        telling = Add(for_any_subject, for_any_choice)
    }}"""
