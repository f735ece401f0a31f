export type { TimerStatus } from '../../core/wording/timer';
export { installCommandLine, type InstalledCommand } from './on-path';
export { noteTimerRun, timerStatus } from './status';
export { previewTimer, setTimer, type TimerPreview } from './switching';
