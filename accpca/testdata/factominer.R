# Prints factominer.json: FactoMineR's and missMDA's results for the wine table. Run it in this directory.
wine <- as.matrix(read.csv("../../datasets/tables/wine.csv", check.names = FALSE)[, 1:13])
recorded_rows <- 1:3
flatten <- function(x) as.vector(t(x))

# PCA of the standardized columns, with the weights 1, 2, 3, 1, 2, 3, ...
pca <- FactoMineR::PCA(wine, ncp = 3, row.w = rep_len(1:3, nrow(wine)), graph = FALSE)

# The entry with the indices (i, j), counted from 0, is missing if (i² + 5j + 3ij) mod 17 < 3.
is_missing <- outer(seq_len(nrow(wine)) - 1, 0:12, function(i, j) (i * i + 5 * j + 3 * i * j) %% 17 < 3)
incomplete <- replace(wine, is_missing, NA)
# standardize applies to the PCA of the completed table, and scale to the imputation.
impute <- function(k, standardize, columns, scale = TRUE) {
  x <- incomplete[, columns]
  completed <- missMDA::imputePCA(x, ncp = k, scale = scale, threshold = 1e-14, maxiter = 1e5)$completeObs
  list(
    K = jsonlite::unbox(k), Standardize = jsonlite::unbox(standardize), Columns = colnames(x),
    Variances = prcomp(completed, scale. = standardize)$sdev[1:k]^2, Completed = flatten(completed[1:6, ])
  )
}

cat(jsonlite::toJSON(digits = 12, list(
  Version = jsonlite::unbox(paste("FactoMineR", packageVersion("FactoMineR"), "missMDA", packageVersion("missMDA"))),
  ColumnLoadings = flatten(abs(pca$var$coord)),
  ColumnContributions = flatten(pca$var$contrib), ColumnSquaredCosines = flatten(pca$var$cos2),
  RowContributions = flatten(pca$ind$contrib[recorded_rows, ]), RowSquaredCosines = flatten(pca$ind$cos2[recorded_rows, ]),
  Imputations = list(impute(3, TRUE, 1:13), impute(2, FALSE, 6:9), impute(3, TRUE, 6:9), impute(1, FALSE, c(6, 7, 9, 12), scale = FALSE))
)), "\n", sep = "")
