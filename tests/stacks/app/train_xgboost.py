import numpy
import xgboost

on_gpu = {"tree_method": "gpu_hist"} if xgboost.__version__.startswith("1.") else {"device": "cuda"}
booster = xgboost.train(on_gpu, xgboost.DMatrix(numpy.eye(2), label=[0, 1]))
print(booster.num_boosted_rounds(), "rounds")
