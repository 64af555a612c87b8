# A dummy job. The template runs it once, and a guest again if no request is waiting.

rehearsed_program <- "
double <- function(numbers) {
  numbers[numbers > 0] * 2
}
frame <- data.frame(key = c('a', 'b'), value = double(params$numbers))
cat(character(), sprintf('%s', paste(format(1.5)))[0])
"

rehearsed_dplyr <- "
suppressPackageStartupMessages(library(dplyr))
frame <- frame %>% mutate(twice = value * 2) %>% filter(value > 0) %>%
  group_by(key) %>% summarise(total = sum(value), mean = mean(value), count = n())
detach('package:dplyr')
"

rehearsal_job <- function() {
  code <- paste(
    rehearsed_program, if (isNamespaceLoaded("dplyr")) rehearsed_dplyr,
    "list(name = params$name, sum = sum(frame[[2]]), rows = frame)"
  )
  params <- '{"name": "a", "numbers": [1, 2.5]}'
  settings <- '{"tools": ["read"], "env": {}, "output": 4096}'
  lapply(list(code, params, settings), charToRaw)
}

end_rehearsal <- function() {
  rm(list = names(globalenv()), envir = globalenv())
  assign(".Last.value", NULL, baseenv())
  gc(full = FALSE) # so that the real job allocates from the pages that this one has copied
}

# Its methods are compiled as they are first used. This device needs no fonts, whose library would
# start threads that a fork leaves behind.
warm_ggplot2 <- function() {
  if (!isNamespaceLoaded("ggplot2")) {
    return()
  }
  frame <- data.frame(x = c(1, 2), key = c("a", "b"))
  plot <- ggplot2::ggplot(frame, ggplot2::aes(x, x, colour = key)) + ggplot2::geom_point()

  grDevices::pdf(NULL)
  for (turn in 1:2) print(plot)
  grDevices::dev.off()
  ggplot2::set_last_plot(NULL)
}
