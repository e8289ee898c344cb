import tensorflow as tf

tf.config.set_soft_device_placement(False)
with tf.device("/GPU:0"):
    print(tf.tanh(tf.random.normal([2, 2])))
