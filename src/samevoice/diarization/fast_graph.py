"""segmentation-3.0 rewritten for speed. Only a first use imports this, and with it the onnx package."""

import numpy as np
import onnx

from samevoice.runtime.editing import Editor, attributes
from samevoice.runtime.int8.recurrent import with_int8_lstms


def fast_graph(graph: bytes) -> bytes:
    """With int8 LSTMs, and convolutions in 2-D, for which ONNX Runtime keeps its fastest kernels."""
    return with_int8_lstms(_PooledConvolutions(onnx.load_from_string(graph)).rewrite().SerializeToString())


class _PooledConvolutions(Editor):
    """Each convolution is pooled before it leaves the 2-D layout. The old nodes go if nothing else needs them."""

    def rewrite(self) -> onnx.ModelProto:
        makers = {node.output[0]: node for node in self.model.graph.node}
        for node in self.model.graph.node:
            source = makers.get(node.input[0]) if node.op_type == "MaxPool" else None
            is_rectified = source is not None and source.op_type == "Abs"
            if source and is_rectified:
                source = makers[source.input[0]]
            if source and source.op_type == "If":  # on whether the sound is mono
                source = attributes(source)["then_branch"].node[0]
            if source and source.op_type == "Conv" and source.input[1] in self.constants:
                self._replace(source, is_rectified, node)
            else:
                self.nodes.append(node)
        return self.finish()

    def _replace(self, conv: onnx.NodeProto, is_rectified: bool, pool: onnx.NodeProto) -> None:
        height, kernel = self.constant([2], np.int64), self.constant(self.constants[conv.input[1]][:, :, None])
        inputs = [self.emit("Unsqueeze", [conv.input[0], height]), kernel, *conv.input[2:]]
        maps = self.emit("Conv", inputs, strides=[1, *attributes(conv)["strides"]])
        if is_rectified:  # Abs would leave the fast layout, and a product does not
            maps = self.emit("Mul", [maps, maps])
        window, step = (attributes(pool)[name] for name in ("kernel_shape", "strides"))
        maps = self.emit("MaxPool", [maps], kernel_shape=[1, *window], strides=[1, *step])
        self.emit("Squeeze", [self.emit("Sqrt", [maps]) if is_rectified else maps, height], pool.output[0])
