import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { oneLine } from '../../core/text';
import { flatLines, paragraphs, type Lines } from '../../core/wording/layout';
import type { Row } from '../../keeper/library/rows';
import type { Subject } from '../subjects';
import { icon } from './marks';

type Look = Pick<vscode.TreeItem, 'description' | 'tooltip' | 'iconPath' | 'resourceUri' | 'contextValue' | 'command'>;

/** A row of the sidebar. A command that is run on it gets this as its subject. `root` is empty if it is no one store's. */
export interface TreeNode extends Subject, Look {
  /** The same for as long as the thing exists, wherever its row moves. */
  key: string;
  /** Only for the kinds of row that are redrawn by rules of their own. */
  type?: 'note' | 'reading' | 'group';
  label: string;
  description?: string;
  /** What it says once it no longer applies, until it goes. */
  labelWhenGone?: string;
  /** Set for a session that is in the store. */
  session?: Row;
  /** The project that it stands for, in a store that spans projects. */
  folder?: string | null;
  children?: () => TreeNode[] | Promise<TreeNode[]>;
  startsOpen?: boolean;
}

/** The store, or the stores, that a list is of. Its rows' keys begin with `key`. */
export type ListOwner = Pick<TreeNode, 'root' | 'roots' | 'key'>;

/** The id keeps a row selected and expanded across redraws. A screen reader would otherwise get the tooltip for a name. */
export function itemOf(node: TreeNode): vscode.TreeItem {
  const { key, tooltip, iconPath, resourceUri, contextValue, command, children, startsOpen } = node;
  const { Collapsed, Expanded, None } = vscode.TreeItemCollapsibleState;
  const [label, description] = [oneLine(node.label), oneLine(node.description ?? '')];
  const collapsibleState = children ? (startsOpen ? Expanded : Collapsed) : None;
  const accessibilityInformation = { label: [label, description].filter(Boolean).join(', ') };
  const look = { label, description, tooltip, iconPath, resourceUri, collapsibleState, accessibilityInformation };
  return { ...look, id: key, contextValue, command };
}

/** For a row that stands for nothing any more, and keeps its place only so that the rows below it hold still. */
export function goneItem({ root, key, type, label, labelWhenGone, children, startsOpen }: TreeNode): vscode.TreeItem {
  const description = labelWhenGone ? '' : type === 'note' ? t`no longer applies` : t`gone`;
  const iconPath = icon('dash', 'list.deemphasizedForeground');
  return itemOf({ root, key, label: labelWhenGone ?? label, description, iconPath, children, startsOpen });
}

/** Tooltips are plain strings, never Markdown, so nothing stored can become a link or an image. */
export const tooltip = (...parts: Lines[]): string =>
  paragraphs(...parts.map((part) => flatLines(part).flatMap((line) => oneLine(line, 500) || [])));

/** The words that `when` clauses in package.json match. */
export const abilities = (type: string, can: Record<string, boolean | undefined>): string =>
  [type, ...Object.keys(can).filter((name) => can[name])].join(' ');
