# Reduces a value to the bare vectors and lists that encode.c writes. Three classes mark the rest:
# "AsIs" is never a scalar, "rows" is a table's list of columns, and "integer64" is bit64's.
#
# `room` is how many more bytes the JSON may take. What cannot fit is dropped before it is
# converted, but enough stays to overflow, which is how the encoder knows of the cut.

plain_value <- function(value, room) {
  if (inherits(value, "POSIXlt")) value <- as.POSIXct(value)
  if (is.array(value)) value <- array_as_table(value)

  if (is.data.frame(value)) {
    plain_rows(value, room)
  } else if (is_layout(value)) {
    printed_form(value)
  } else if (inherits(value, "AsIs")) {
    as_array(plain_value(without_class(value, "AsIs"), room))
  } else if (is.array(value)) {
    plain_array(value, room)
  } else if (is.null(value) || is.atomic(value)) {
    plain_atomic(if (length(value) > room + 2) value[seq_len(room + 2)] else value)
  } else if (is_bare_list(value)) {
    as.list(unclass(value))
  } else {
    printed_form(value)
  }
}

printed_form <- function(value) paste(utils::capture.output(print(value)), collapse = "\n")

# A matrix that is arranged for printing, such as the summary of a data.frame.
is_layout <- function(value) inherits(value, "ftable") || is.table(value) && is.character(value)

without_class <- function(value, name) {
  oldClass(value) <- setdiff(oldClass(value), name)
  value
}

as_array <- function(value) {
  if (!is.null(value)) oldClass(value) <- c(oldClass(value), "AsIs")
  value
}

# A list whose class has a way to print itself, such as a model, is better shown that way.
is_bare_list <- function(value) {
  prints <- function(class) !is.null(utils::getS3method("print", class, TRUE, globalenv()))
  is.list(value) && (inherits(value, "list") || !any(vapply(oldClass(value), prints, NA)))
}

plain_atomic <- function(vector) {
  if (inherits(vector, "integer64")) {
    return(structure(unclass(vector), class = "integer64"))
  }
  text <- if (is.factor(vector) || is.complex(vector)) {
    as.character(vector)
  } else if (inherits(vector, "Date")) {
    iso_date(as.POSIXlt(vector))
  } else if (inherits(vector, "POSIXct")) {
    iso_time(vector)
  } else if (identical(class(vector), "difftime")) {
    paste(unclass(vector), units(vector))
  } else if (inherits(vector, c("hms", "roman", "hexmode", "octmode", "Duration", "Period"))) {
    format(vector)
  } else {
    return(stats::setNames(as.vector(unclass(vector)), names(vector)))
  }
  text[if (is.double(vector)) !is.finite(unclass(vector)) else is.na(vector)] <- NA
  stats::setNames(text, names(vector))
}

iso_date <- function(parts) {
  sprintf("%04d-%02d-%02d", parts$year + 1900L, parts$mon + 1L, parts$mday)
}

iso_time <- function(time) {
  micros <- round(unclass(time) %% 1 * 1e6)
  seconds <- floor(unclass(time)) + (micros == 1e6)
  parts <- as.POSIXlt(.POSIXct(seconds, attr(time, "tzone")))
  fraction <- sub("[.]?0*$", "", sprintf(".%06.0f", micros %% 1e6))

  clock <- parts$hour * 3600 + parts$min * 60 + parts$sec
  minutes <- round((unclass(as.Date(parts)) * 86400 + clock - seconds) / 60)
  sign <- ifelse(minutes < 0, "-", "+")
  offset <- sprintf("%s%02.0f:%02.0f", sign, abs(minutes) %/% 60, abs(minutes) %% 60)
  offset[minutes %in% 0] <- "Z"
  sprintf(
    "%sT%02d:%02d:%02.0f%s%s", iso_date(parts), parts$hour, parts$min, parts$sec, fraction, offset
  )
}

# JSON keys: a missing name becomes the position, and a repeated one gets ".1", ".2" and so on.
distinct_names <- function(names) {
  blank <- !nzchar(names)
  if (any(blank)) names[blank] <- which(blank)
  if (anyNA(names)) names[is.na(names)] <- "NA"
  if (anyDuplicated.default(names) > 0) make.unique(names) else names
}

# A data.frame if the array has labels that make it one, and else the array.
array_as_table <- function(array) {
  rank <- length(dim(array))
  if (rank > 1 && is.table(array) && is.numeric(array)) {
    as.data.frame(array, stringsAsFactors = FALSE)
  } else if (rank == 2 && !is.null(colnames(array)) && !is_layout(array)) {
    columns <- lapply(seq_len(ncol(array)), function(at) unname(array[, at]))
    labels <- if (is.null(rownames(array))) seq_len(nrow(array)) else rownames(array)
    structure(columns, names = colnames(array), row.names = labels, class = "data.frame")
  } else {
    array
  }
}

plain_array <- function(array, room) {
  shape <- dim(array)
  labels <- dimnames(array)[[1]]
  array <- without_class(array, c("table", "xtabs", "by"))
  dim(array) <- NULL
  if (length(shape) == 1) {
    return(as_array(plain_value(stats::setNames(array, labels), room)))
  }

  inner <- shape[-1]
  offsets <- (seq_len(prod(inner)) - 1) * shape[[1]]
  count <- min(shape[[1]], room %/% (length(offsets) + 1) + 1)
  slices <- lapply(seq_len(count), function(at) `dim<-`(array[at + offsets], inner))
  stats::setNames(slices, labels[seq_len(count)])
}

plain_rows <- function(frame, room) {
  columns <- as.list(unclass(frame))
  names <- as.character(names(frame))
  labels <- attr(frame, "row.names")
  if (is.character(labels) && !identical(labels, as.character(seq_along(labels)))) {
    columns <- c(list(labels), columns)
    names <- c(utils::tail(make.unique(c(names, "rowname")), 1), names)
  }

  shortest_row <- sum(nchar(names, "bytes") + 4) + 2
  count <- min(length(labels), room %/% shortest_row + 1)
  columns <- lapply(columns, plain_column, count)
  attributes(columns) <- list(names = distinct_names(names), count = count, class = "rows")
  columns
}

# At least `count` elements, each a cell.
plain_column <- function(column, count) {
  if (is.object(column)) column <- without_class(column, "AsIs")
  if (inherits(column, "POSIXlt")) column <- as.POSIXct(column)

  if (is.data.frame(column)) {
    plain_rows(column[seq_len(count), , drop = FALSE], Inf)
  } else if (is.matrix(column) && ncol(column) != 1) {
    lapply(seq_len(count), function(at) column[at, ])
  } else if (is.atomic(column) && length(column) >= count) {
    plain_atomic(column[seq_len(count)])
  } else if (is.object(column) && !inherits(column, "list")) {
    as.character(format(column))[seq_len(count)]
  } else {
    as.list(unclass(column))[seq_len(count)]
  }
}
