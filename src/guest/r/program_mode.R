# A job that R's own top level runs, as under `Rscript main.R`. program_mode.c calls these.

begin_program <- function() {
  options(device = figures$usual_device)
  job$references <- NULL
  watch_conditions()
}

is_quitting <- function() {
  frames <- lapply(seq_len(sys.nframe()), sys.function)
  any(vapply(frames, function(frame) identical(frame, quit) || identical(frame, q), NA))
}

# R has printed the error, and is about to exit.
report_halt <- function() {
  if (!is.null(job$failure) && is_from_parser(job$failure$error)) {
    report_exception(class(job$failure$error), error_message(job$failure$error))
    report_error("syntax", describe_error(job$failure$error))
  } else {
    report_failure()
  }
}

# The top level and parse() begin their messages alike, and go on to give the place differently.
is_from_parser <- function(error) {
  outcome <- tryCatch(suppressWarnings(parse(job$main_file)), error = conditionMessage)
  is.character(outcome) && is.null(conditionCall(error)) &&
    grepl(substr(error_message(error), 1, 10), outcome, fixed = TRUE)
}
