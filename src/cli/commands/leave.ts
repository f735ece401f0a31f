import { describeLeaving, describeLeft } from '../../core/wording/stop-managing';
import { oneLine } from '../../core/text';
import type { Context } from '../../keeper/context';
import * as leaving from '../../keeper/removal/stop-managing';
import type { Flags } from '../flags';
import { reported, type Outcome } from '../output';

export async function leave(context: Context, { apply, restoreArchives }: Flags): Promise<Outcome> {
  const { owner } = context.store;
  const preview = await leaving.previewLeaving(context);
  if (!apply)
    return {
      json: { applied: false, ...preview },
      lines: () => [...describeLeaving(preview, owner).map((line) => oneLine(line)), 'Add --apply to do it.'],
    };
  const report = await leaving.leave(context, {
    batches: preview.trash.batches,
    pins: preview.pins,
    restore: restoreArchives ? preview.restorable : [],
  });
  return reported(
    report,
    describeLeft(report, owner),
    { applied: true, restored: report.done, pinned: report.pinned },
    true,
  );
}
