# Adapts the parts of R that start programs to a jail where none may be started.

adapt_to_jail <- function() {
  # R would blame a lack of memory, or only warn.
  for (name in c("system", "system2", "pipe")) prefix_function(baseenv(), name, refuse_program())

  prefix_function(baseenv(), "Sys.which", if (!may_exec()) return(nothing_found(names)))

  setHook(packageEvent("parallel", "onLoad"), function(...) {
    prefix_function(asNamespace("parallel"), "detectCores", if (!may_exec()) return(count_cores()))
  })
}

# Makes `step` the first thing that a package's function does. It may call the runner's functions.
prefix_function <- function(namespace, name, step) {
  helpers <- mget(c("count_cores", "may_exec", "nothing_found", "refuse_program"), runner)
  adapted <- namespace[[name]]
  body(adapted) <- call("{", do.call(substitute, list(substitute(step), helpers)), body(adapted))

  locked <- bindingIsLocked(name, namespace)
  unlockBinding(name, namespace)
  assign(name, adapted, namespace)
  if (locked) lockBinding(name, namespace)
}

may_exec <- function() .Call(native$may_exec)

refuse_program <- function() {
  if (!may_exec()) {
    message <- "cannot start a program: Permission denied (that takes the exec tool)"
    stop(simpleError(message, sys.call(-1)))
  }
}

nothing_found <- function(names) stats::setNames(character(length(names)), names)

count_cores <- function() length(parallel::mcaffinity())
