import { indexById, type Session } from '../../core/items';
import { emptyReport, noteSetback, type Report } from '../../core/job';
import { refusal } from '../../core/wording/refusals';

/** User input is only matched against scanned sessions, never used as a path. Unknown ids go in the report. */
export function select(sessions: readonly Session[], ids: readonly string[]): { chosen: Session[]; report: Report } {
  const byId = indexById(sessions);
  const report = emptyReport();
  const chosen: Session[] = [];
  for (const id of new Set(ids)) {
    const session = byId.get(id);
    if (session) chosen.push(session);
    else noteSetback(report, id, refusal('missing'));
  }
  return { chosen, report };
}
