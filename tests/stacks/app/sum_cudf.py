import cudf

print(cudf.Series([1, 2, 3]).sum())
