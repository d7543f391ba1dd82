import { withQuery } from './format';

export function workerPath({ kind, name }: { kind: string; name: string }): string {
  return `/workers/${kind}/${encodeURIComponent(name)}`;
}

export function mappingsPath(worker: { kind: string; name: string }, table?: string): string {
  return `${workerPath(worker)}/mappings${withQuery({ table })}`;
}

export function registrationPath(id: string): string {
  return `/registrations/${encodeURIComponent(id)}`;
}

export function logFilePath(group: string, number: number): string {
  return `/cdct/${encodeURIComponent(group)}/${number}`;
}

export function workflowPath(name: string): string {
  return `/workflows/${encodeURIComponent(name)}`;
}

export function runPath(id: number): string {
  return `/runs/${id}`;
}

export function changesPath(search: { group: string; table?: string; key?: string; file?: number }): string {
  return `/changes${withQuery(search)}`;
}
