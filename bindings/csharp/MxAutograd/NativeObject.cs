namespace MxAutograd;

/// <summary>Something that the C library holds. It is freed by <see cref="Dispose"/>, or else when it is collected.
/// </summary>
public abstract class NativeObject : IDisposable
{
    private readonly Handle handle;

    private protected NativeObject(Handle handle) => this.handle = handle;

    /// <summary>Whether it has been disposed, after which any use throws.</summary>
    public bool IsDisposed => handle.IsClosed;

    /// <summary>The handle, for calling the C library's functions yourself. As an argument of a P/Invoke, it keeps
    /// the object alive for the call. It stays this object's: do not free it.</summary>
    public System.Runtime.InteropServices.SafeHandle NativeHandle => Handle;

    internal Handle Handle
    {
        get
        {
            ClosureWatch.NoteUse(this);
            return handle;
        }
    }

    /// <summary>The caller keeps this object alive while it uses the value. The library itself refuses a handle that
    /// another thread has disposed meanwhile.</summary>
    internal nint Raw
    {
        get
        {
            ObjectDisposedException.ThrowIf(IsDisposed, this);
            return Handle.DangerousGetHandle();
        }
    }

    /// <summary>Frees the handle. Views, graphs and executors keep what they need, so any order is safe.</summary>
    [System.Diagnostics.CodeAnalysis.SuppressMessage("Usage", "CA1816", Justification = "Only Handle has a finalizer.")]
    public virtual void Dispose() => handle.Dispose();
}
