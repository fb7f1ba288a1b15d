"""Has TensorFlow dump each program in each mode into FOLDER/PROGRAM/MODE."""

import sys

import tensorflow as tf


def eager():
    x = tf.constant([1.0, 0.0, 2.0])
    tf.minimum(1.0 / x, 5.0)
    y = tf.sqrt(x - 1.0)  # eager
    tf.reduce_sum(y * 2.0)


def overflow():
    x = tf.constant([10.0, 2.0])
    for _ in range(8):
        x = x * x  # overflow
    tf.reduce_sum(x - x)


def mask():
    scores = tf.ones([2, 2]) + tf.constant([[0.0, -float("inf")], [0.0, 0.0]])
    tf.reduce_sum(tf.nn.softmax(scores))


def masked_row():
    scores = tf.ones([2]) + tf.constant([-float("inf")] * 2)
    tf.reduce_sum(tf.nn.softmax(scores))  # masked_row


def branch():
    def risky(x):
        return tf.math.log(x - 2.0)  # branch

    @tf.function(autograph=False)
    def model(x):
        return tf.cond(tf.reduce_sum(x) > 0.0, lambda: risky(x), lambda: x) * 2.0

    model(tf.constant([3.0, 4.0]))
    tf.reduce_sum(model(tf.constant([1.0, 4.0])))


def argument():
    @tf.function(autograph=False)
    def model(x):
        return tf.reduce_sum(x * 2.0)

    model(tf.sqrt(tf.constant([1.0, -1.0])))  # argument


def absorbed_in_graph():
    @tf.function(autograph=False)
    def model(x):
        return tf.reduce_sum(tf.where(x > 0.0, tf.sqrt(x) * 2.0, 0.0))

    model(tf.constant([1.0, -1.0]))


def variable():
    weight = tf.Variable([1.0, 2.0])
    weight.assign(tf.acos(weight))  # variable
    tf.reduce_sum(weight * 2.0)


folder, *modes = sys.argv[1:]
for program in (eager, overflow, mask, masked_row, branch, argument, absorbed_in_graph, variable):
    for mode in modes:
        dump = f"{folder}/{program.__name__}/{mode}"
        tf.debugging.experimental.enable_dump_debug_info(dump, mode, circular_buffer_size=-1)
        program()
        tf.debugging.experimental.disable_dump_debug_info()
