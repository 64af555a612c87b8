# What to do about an error whose cause is the jail, which R's own message cannot name.

inputs_folder <- "/tmp/inputs"

# `trace` is the lines of the traceback.
advice_for <- function(error, trace) {
  # Why a connection or a file could not be opened is only in the warning before the error.
  message <- error_message(error)
  if (startsWith(message, "cannot open") && !is.null(job$last_warning)) {
    message <- paste(message, error_message(job$last_warning))
  }

  if (message == "attempt to apply non-function") {
    missing_tools(utils::tail(trace, 1))
  } else if (grepl("unable to fork|cannot (popen|open pipe).*(allocate|temporarily)", message)) {
    "The processes limit counts threads and processes. Start fewer at a time."
  } else if (grepl(paste0(inputs_folder, ".*Read-only file system"), message)) {
    paste(inputs_folder, "is read-only. Write to the working directory instead.")
  } else if (grepl("No such file|not exist", message)) {
    misplaced_inputs(message)
  }
}

missing_tools <- function(line) {
  called <- unlist(regmatches(line, gregexpr("(?<=tools\\$)\\w+(?=\\()", line, perl = TRUE)))
  sprintf("Tool not allowed: %s", setdiff(called, names(process$bindings$tools)))
}

misplaced_inputs <- function(message) {
  quoted <- strsplit(substr(message, 1, 1000), "['\"`\u2018\u2019]")[[1]]
  sprintf(
    "Input files are in %s, not in the working directory: open \"%1$s/%s\".",
    inputs_folder, intersect(basename(quoted), list.files(inputs_folder, all.files = TRUE))
  )
}
