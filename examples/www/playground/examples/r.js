/** @type {import('../languages.js').Example[]} */
export default [
    {
        title: 'Table',
        code: `library(dplyr, warn.conflicts = FALSE)

# The last expression is the result, and a data frame is a table.
read.csv("/tmp/inputs/rides.csv") %>%
  group_by(station) %>%
  summarise(busiest_month = month.name[month[which.max(rides)]], rides = sum(rides)) %>%
  arrange(desc(rides))
`,
    },
    {
        title: 'Chart',
        code: `library(ggplot2)

rides <- read.csv("/tmp/inputs/rides.csv")

# A plot comes back as an image.
ggplot(rides, aes(factor(month, labels = month.abb), rides, fill = station)) +
  geom_col() +
  scale_fill_brewer(palette = "Set2") +
  labs(title = "Bicycle rides by month", x = NULL, y = NULL, fill = NULL) +
  theme_minimal(base_size = 14)
`,
    },
    {
        title: 'Files in and out',
        code: `# Drop files on the page: they join the samples in /tmp/inputs.
paths <- list.files("/tmp/inputs", full.names = TRUE)
files <- data.frame(file = basename(paths), bytes = file.size(paths))

# What the code writes comes back as a download.
write.csv(files, "files.csv", row.names = FALSE)
files
`,
    },
    {
        title: 'Tools',
        code: `# Tools are functions. nginx checks and answers each call.
cat("The server's clock says", tools$server_time()$time, "\\n")

todos <- tools$todo_list(depth = 3)$todos
data.frame(todo = sapply(todos, "[[", "title"), status = sapply(todos, "[[", "status"))
`,
    },
    {
        title: 'Live output',
        code: `# Each line appears as it is printed.
for (n in 10^(1:5)) {
  estimate <- 4 * mean(runif(n)^2 + runif(n)^2 < 1)
  cat(sprintf("%6d darts: pi is about %.4f\\n", n, estimate))
  Sys.sleep(0.15)
}
estimate
`,
    },
];
