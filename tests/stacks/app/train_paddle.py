import paddle

paddle.set_device("gpu")
print(paddle.ones([2]).sum())
