# The answer of psql_query, with its rows as a data.frame.

# A location tool may have taken the name, so an answer of another form is left as it is.
shape_query <- function(answer) {
  if (!is.list(answer) || !all(c("rows", "columns") %in% names(answer))) {
    return(answer)
  }
  # Rows that are missing must not go unnoticed by code that ignores `truncated`.
  if (isTRUE(answer[["truncated"]]) && is.character(answer[["warning"]])) {
    writeLines(answer[["warning"]], stderr())
  }

  rows <- answer[["rows"]]
  columns <- as.character(answer[["columns"]])
  if (is.list(rows) && all(lengths(rows) == length(columns))) {
    answer[["columns"]] <- columns
    answer[["rows"]] <- rows_as_frame(rows, columns)
  }
  answer
}

rows_as_frame <- function(rows, columns) {
  cells <- as.list(unlist(rows, recursive = FALSE, use.names = FALSE))
  starts <- (seq_along(rows) - 1L) * length(columns)
  frame <- lapply(seq_along(columns), function(at) as_column(cells[starts + at]))
  structure(frame, names = columns, row.names = .set_row_names(length(rows)), class = "data.frame")
}

# Scalars of one type make a vector. Arrays, objects and mixed types make a list.
as_column <- function(cells) {
  is_null <- lengths(cells) == 0L
  is_null[is_null] <- vapply(cells[is_null], is.null, NA)
  types <- unique(vapply(cells[!is_null], typeof, ""))

  cells[is_null] <- list(NA)
  if (length(types) > 1 || identical(types, "list") || any(lengths(cells) != 1L)) {
    cells
  } else {
    c(logical(), unlist(cells, use.names = FALSE))
  }
}
