"""Runs an ONNX network on TensorRT, OpenVINO or PyTorch behind one interface."""
