# Parses a program. A long one is parsed and run in parts, since R's tree with its source references
# takes a hundred times the memory of the text.

part_size <- 32 * 1024
part_boundary <- "\n[A-Za-z0-9.(`'\"]"

# Without `code`, the program is the call of .Last().
parse_program <- function(code = NULL) {
  job$failure <- NULL
  job$last_warning <- NULL
  job$references <- NULL
  job$position <- 0L
  if (is.null(code)) {
    return(expression(invisible(.Last())))
  }

  job$code <- code
  job$identity <- new.env()
  job$parsed <- c(bytes = 0L, lines = 0L)
  job$part_ends <- if (length(code) > part_size) find_part_ends(code) else length(code)
  parse_next_part()
}

# The attribute "continues" is on each part but the last.
parse_next_part <- function() {
  job$position <- 0L
  lines <- lines_of(job$code, job$parsed[["bytes"]], job$part_ends[[1]])
  expressions <- parse_lines(lines, job$parsed[["lines"]])

  job$parsed <- c(bytes = job$part_ends[[1]], lines = job$parsed[["lines"]] + length(lines))
  job$part_ends <- job$part_ends[-1]
  job$references <- attr(expressions, "srcref")
  if (length(job$part_ends) > 0) attr(expressions, "continues") <- TRUE else job$code <- NULL
  .Call(native$forget_sources, expressions)
}

# A part ends where the text so far is whole, and a statement may open the next line. This parses
# the whole program, so a syntax error is raised before anything runs.
find_part_ends <- function(code) {
  ends <- integer()
  start <- lines_before <- 0L
  size <- part_size
  while (start < length(code)) {
    found <- grepRaw(part_boundary, code, offset = min(start + size, length(code)))
    end <- min(found, length(code))
    lines <- lines_of(code, start, end)
    if (is_whole(lines)) {
      ends <- c(ends, start <- end)
      lines_before <- lines_before + length(lines)
      size <- part_size
    } else if (end < length(code)) {
      size <- 2 * (end - start)
    } else {
      parse_lines(c(character(lines_before), lines), 0L)
      return(c(ends, end))
    }
  }
  ends
}

is_whole <- function(lines) {
  parsed <- tryCatch(suppressWarnings(parse(text = lines, keep.source = FALSE)), error = identity)
  is.expression(parsed)
}

# The lines of the bytes after `start`, up to `end`.
lines_of <- function(code, start, end) {
  text <- to_text(code[seq.int(start + 1L, length.out = end - start)])
  if (startsWith(text, "\ufeff")) text <- substring(text, 2, nchar(text))
  strsplit(gsub("\r\n", "\n", text, fixed = TRUE), "\n", fixed = TRUE)[[1]]
}

parse_lines <- function(lines, lines_before) {
  job$source <- list2env(parent = emptyenv(), list(
    filename = if (is.null(job$script)) "main.R" else job$script, lines = lines,
    fixedNewlines = TRUE, isFile = FALSE, Enc = "unknown",
    program = job$identity, lines_before = lines_before
  ))
  class(job$source) <- c("srcfilecopy", "srcfile")

  before <- options(keep.parse.data = FALSE)
  on.exit(options(before))
  job$parsing <- TRUE
  expressions <- parse(text = lines, srcfile = job$source, keep.source = TRUE)
  job$parsing <- FALSE
  expressions
}
