"""Reading, decoding and tracking on a Dask cluster. Only `session` and `node` import Dask."""
