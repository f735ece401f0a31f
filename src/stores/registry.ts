import { t } from '@vscode/l10n';
import { KeeperError } from '../core/errors';
import { AgentZeroStore } from './agent-zero';
import { ClaudeCodeLayout } from './claude-code';
import { CodexLayout } from './codex';
import { fileStore } from './files';
import { HermesStore } from './hermes';
import { OpenClawStore } from './openclaw';
import type { Memo, Store, StoreRef } from './store';
import { TinyagentsStore } from './tinyagents';
import { VtcodeStore } from './vtcode';

export { transcriptsAt, type NamedTranscript } from './openclaw/named-files';
export { writeSample } from './vtcode/sample';

const kinds = new Map<string, new (ref: StoreRef, memo: Memo) => Store>([
  ['vtcode', VtcodeStore],
  ['tinyagents', TinyagentsStore],
  ['hermes', HermesStore],
  ['openclaw', OpenClawStore],
  ['claude-code', fileStore((root) => new ClaudeCodeLayout(root))],
  ['agent-zero', AgentZeroStore],
  ['codex', fileStore((root) => new CodexLayout(root))],
]);

export function openStore(ref: StoreRef, memo: Memo): Store {
  const Kind = kinds.get(ref.kind);
  if (!Kind) throw new KeeperError('unknown-kind', t`This version knows no store of the kind "${ref.kind}".`);
  return new Kind(ref, memo);
}
