import type { GroupId } from '../../core/groups';
import type { Fault, Verdict } from '../../core/verdict';
import type { ArchivedRow } from '../../keeper/library/archived';
import type { Row } from '../../keeper/library/rows';
import type { RecalledSession } from '../../keeper/library/vanished';
import type { SizedStore } from '../../keeper/space/sizes';
import type { SidebarFilter, TrashRow } from '../../keeper/views/browse';
import type { Category } from '../../stores/store';

/** What a row stands for. A command that is run on the row gets this as its argument. */
export type TreeNode = {
  /** The store's folder. It is empty for a row that is not one store's. */
  root: string;
  /** The stores of a row that may stand for several. */
  roots?: string[];
  /** Whose it is, where the rows above it do not say. */
  origin?: string;
  /** The same for as long as the thing exists, wherever its row moves. */
  key: string;
  bytes?: number | null;
  /** An agent may be writing to it. Its row then shows a size that it has at least, so that it need not be redrawn. */
  isGrowing?: boolean;
} &
  /** `listed` is set for a store of another project, which is read only once its row is opened. */
  (
    | { type: 'store'; listed?: SizedStore; failure?: Fault }
    | { type: 'verdict'; verdict: Verdict | undefined }
    /** The open project, once it has several stores. Its `stores` row has a `share` for each, without the sessions. */
    | { type: 'timeline' }
    | { type: 'stores' }
    | { type: 'share' }
    | { type: 'others'; count: number; unavailable: number; hasTrouble: boolean }
    /** A store that was moved or deleted, and of which only the archive is left. */
    | { type: 'lost' }
    | { type: 'unavailable'; name: string }
    | { type: 'unmanaged'; name: string }
    /** An agent's home that is not read until the user adds it. */
    | { type: 'offer'; name: string }
    | { type: 'note'; text: string; detail: string; icon: string; command?: string }
    | { type: 'reading' }
    /** How many sessions are at risk, and how many pinned. `filter` is the one that is on. */
    | { type: 'summary'; filter: SidebarFilter | undefined }
    | { type: 'group'; group: GroupId; count: number }
    /** In a store that spans projects: all projects outside the workspace, and one of them. */
    | { type: 'projects'; count: number; atRisk: number }
    | { type: 'project'; folder: string | null; count: number; atRisk: number }
    | { type: 'session'; id: string; row: Row; children: number }
    | { type: 'archived'; id: string; generation: number; seen: ArchivedRow; isEarlier: boolean; children: number }
    /** A session from the catalog, shown while the first scan runs. */
    | { type: 'recalled'; id: string; row: RecalledSession }
    | { type: 'files' }
    /** `row` is what Reveal shows. */
    | { type: 'category'; category: Category; row?: { path: string } }
    | { type: 'trash'; count: number }
    | { type: 'trashed'; id: string; batch: string; row: TrashRow }
    | { type: 'more'; parentKey: string; remaining: number }
  );

export type NodeOf<T extends TreeNode['type']> = Extract<TreeNode, { type: T }>;
