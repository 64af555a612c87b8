# One job: its settings, its program and its result. runner.c and program.c call these in turn.

job <- new.env()

# `payloads` are those of CODE, PARAMS and RUN.
begin_job <- function(payloads) {
  settings <- from_json(payloads[[3]])
  job$output_limit <- settings[["output"]]
  job$in_session <- isTRUE(settings[["session"]])
  job$schemas <- NULL
  name_script(settings[["script"]])
  if (length(settings[["env"]]) > 0) do.call(Sys.setenv, settings[["env"]])

  # An earlier call may have assigned to it.
  if (!is.null(globalenv()[["params"]])) rm("params", envir = globalenv())
  process$bindings$params <- from_json(payloads[[2]])
  process$bindings$tools <- make_tools(settings[["tools"]])
  TRUE
}

# A script finds its own folder through commandArgs().
name_script <- function(name) {
  path <- if (!is.null(name)) file.path("/opt/scripts", name)
  if (!identical(path, job$script)) .Call(native$name_program, path)
  job$script <- path
}

in_session <- function() job$in_session

# As under Rscript, a program that ends well is followed by .Last().
has_last_words <- function() !job$in_session && is.function(globalenv()[[".Last"]])

# Without `code`, the program is the call of .Last().
parse_program <- function(code = NULL) {
  job$failure <- NULL
  job$references <- NULL
  job$position <- 0L
  if (is.null(code)) {
    return(expression(invisible(.Last())))
  }

  job$source <- read_source(code)
  job$parsing <- TRUE
  expressions <- parse(text = job$source$lines, srcfile = job$source, keep.source = TRUE)
  job$parsing <- FALSE
  job$references <- attr(expressions, "srcref")
  .Call(native$forget_sources, expressions)
}

read_source <- function(code) {
  text <- to_text(code)
  if (startsWith(text, "\ufeff")) text <- substring(text, 2, nchar(text))
  lines <- strsplit(gsub("\r\n", "\n", text, fixed = TRUE), "\n", fixed = TRUE)[[1]]

  filename <- if (is.null(job$script)) "main.R" else job$script
  source <- list2env(parent = emptyenv(), list(
    filename = filename, lines = lines, fixedNewlines = TRUE, isFile = FALSE,
    Enc = "unknown", is_program = TRUE
  ))
  class(source) <- c("srcfilecopy", "srcfile")
  source
}

# Returns the source reference that R is to start from. It compiles a loop before running it, and
# keeps track of lines in it only if it has one.
begin_expression <- function(position, expression) {
  job$position <- position
  is_loop <- is.call(expression) && is.name(expression[[1]]) &&
    as.character(expression[[1]]) %in% c("for", "while", "repeat")
  if (is_loop) job$references[[position]]
}

report_value <- function(value) {
  if (is.null(value) || draw_if_plot(value)) {
    return()
  }
  if (is.array(value)) value <- array_as_table(value)

  json <- to_json(value, job$output_limit)
  if (is.data.frame(value) && (is_cut(json) || nrow(value) == 0)) report_table(value)
  report(if (is_cut(json)) "result_start" else "result", json)
}

report_table <- function(frame) {
  columns <- names(plain_rows(frame, 0))
  json <- to_json(list(columns = I(columns), rowCount = nrow(frame)), max_note)
  report("table", if (is_cut(json)) to_json(list(rowCount = nrow(frame)), max_note) else json)
}

end_job <- function() collect_figures()
