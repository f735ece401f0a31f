import { t } from '@vscode/l10n';
import { KeeperError } from '../core/errors';
import type { Store, StoreRef } from './store';
import { VtcodeStore } from './vtcode';

const kinds = new Map<string, (ref: StoreRef) => Store>([['vtcode', (ref) => new VtcodeStore(ref)]]);

export function openStore(ref: StoreRef): Store {
  const open = kinds.get(ref.kind);
  if (!open) throw new KeeperError('unknown-kind', t`This version knows no store of the kind "${ref.kind}".`);
  return open(ref);
}
