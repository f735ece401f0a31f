/** Matches each file in each folder. VS Code drops a slash that ends an alternative, so each one is a whole path. */
export const globOf = (folders: readonly string[], files: readonly string[]): string =>
  `{${folders.flatMap((folder) => files.map((file) => folder + file)).join()}}`;
