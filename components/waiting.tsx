import { LoaderCircle } from 'lucide-react';
import type { ReactNode } from 'react';

export function Waiting({ children }: { children: ReactNode }) {
  return (
    <p role="status" className="flex items-center justify-center gap-2 py-10 text-muted">
      <LoaderCircle className="icon animate-spin" />
      {children}
    </p>
  );
}
