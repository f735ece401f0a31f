export const TIMER_MINUTES = 15;

/** The arguments are plain words, which need no quotes. */
export interface Task {
  program: string;
  args: string[];
}

/** The system's scheduler, in which each user has at most one entry of ours. */
export interface Scheduler {
  /** The line that starts the task from a shell. Throws if this scheduler cannot take the program's path. */
  commandFor(task: Task): string;
  /** What `write` adds, as the user would read it. */
  entryFor(task: Task): string;
  /** Whether the task is scheduled. Throws `no-scheduler` if there is none, and `scheduler-failed` if it will not say. */
  has(task: Task): Promise<boolean>;
  /** Replaces our entry, or with `null` removes it. */
  write(task: Task | null): Promise<void>;
}
