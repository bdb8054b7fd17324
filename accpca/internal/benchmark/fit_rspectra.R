# Usage: Rscript fit_rspectra.R ROW_COUNT COLUMN_COUNT K TOLERANCE
# The working directory holds the matrix by columns: "values" (float64) and, if it is sparse, "row_indices"
# and "column_starts" (int32). "output" (float64) receives the fit's seconds, the variances and the components.
suppressMessages({
  library(Matrix)
  library(RSpectra)
})
arguments <- as.numeric(commandArgs(trailingOnly = TRUE))
shape <- as.integer(arguments[1:2])
read_array <- function(path, type, size) readBin(path, type, file.size(path) / size, size)

x <- read_array("values", "double", 8)
if (file.exists("row_indices")) {
  x <- sparseMatrix(
    i = read_array("row_indices", "integer", 4), p = read_array("column_starts", "integer", 4),
    x = x, dims = shape, index1 = FALSE
  )
} else {
  dim(x) <- shape
}
start <- Sys.time()
result <- svds(x, arguments[3], nu = 0, opts = list(center = colMeans(x), tol = arguments[4]))
seconds <- as.double(Sys.time() - start, units = "secs")
writeBin(c(seconds, result$d^2 / (shape[1] - 1), result$v), "output")
