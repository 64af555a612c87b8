# The R runner. This prepares the template, and its value is the C function that takes over.
#
# All of the runner's R files share one environment. Its parent is the base namespace, so nothing
# that a program defines or attaches can stand in for a base function here.

runner <- environment()
folder <- "/opt/miniapp/r"

for (file in setdiff(list.files(folder, "[.]R$"), "main.R")) {
  sys.source(file.path(folder, file), runner, keep.source = FALSE, toplevel.env = baseenv())
}

# Or each guest would pause to compile the functions that it calls twice.
for (name in utils::lsf.str(runner)) {
  runner[[name]] <- compiler::cmpfun(runner[[name]])
}

native <- getNativeSymbolInfo(
  paste0("miniapp_", native_names), dyn.load(file.path(folder, "runner.so"))
)
native <- list2env(stats::setNames(lapply(native, `[[`, "address"), native_names))
.Call(native$attach, runner)

prepare_template(setdiff(commandArgs(trailingOnly = TRUE), "--args"))
native$serve
