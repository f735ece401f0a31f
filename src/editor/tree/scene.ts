import type { SortOrder } from '../../core/groups';
import type { SidebarFilter } from '../../keeper/views/browse';
import type { VerdictWatch } from '../protection/verdict-watch';
import type { WorkspaceStores } from '../stores/workspace-stores';
import type { Pages } from './pages';

/** What the rows of the sidebar are made from. */
export interface Scene {
  stores: WorkspaceStores;
  verdicts: VerdictWatch;
  pages: Pages;
  order: SortOrder;
  filter: SidebarFilter | undefined;
  /** These sessions are listed even if they lie beyond the pages on show. */
  selected: string[];
  /** While an agent may be writing, a row shows a size that it has at least, so that it need not be redrawn. */
  sizeOf(key: string, bytes: number | null, isGrowing?: boolean): string;
}
